"""An OpenEnv server of the MCP kind, with the package's default of one session at a time. Usage: PORT"""

import sys
from typing import Any

import uvicorn
from fastmcp import FastMCP
from openenv.core.env_server import Observation, State, create_fastapi_app
from openenv.core.env_server.mcp_environment import MCPEnvironment
from openenv.core.env_server.mcp_types import CallToolAction, CallToolObservation


class Doubling(MCPEnvironment):
    def __init__(self) -> None:
        tools = FastMCP("doubling")
        tools.tool(self.submit)
        super().__init__(tools)
        self.wanted = 0
        self.given: int | None = None

    def submit(self, number: int) -> str:
        """hand in the answer"""
        self.given = number
        return "Noted."

    def reset(self, seed: int = 0, **_: Any) -> Observation:
        self.wanted, self.given = 2 * seed, None
        return Observation(metadata={"question": f"Double {seed}."})

    async def step_async(self, action: Any, **options: Any) -> Observation:
        observation = await super().step_async(action, **options)
        if self.given is not None:
            observation.reward, observation.done = float(self.given == self.wanted), True
        return observation

    def _step_impl(self, action: Any, **_: Any) -> Observation:
        raise ValueError("Only tools are served.")

    @property
    def state(self) -> State:
        return State()


app = create_fastapi_app(Doubling, CallToolAction, CallToolObservation)
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
