"""An OpenEnv server: take a passenger to their floor. Usage: python server.py [PORT]"""

import random
import sys
from typing import Any

import uvicorn
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app

NAMES = ["Ada", "Ben", "Cleo", "Dev", "Eva", "Finn", "Gus", "Hana"]


class Press(Action):
    """press a floor's button"""

    floor: int


class View(Observation):
    text: str


class Lift(Environment):
    SUPPORTS_CONCURRENT_SESSIONS = True

    def reset(self, seed: int | None = None, **_: Any) -> View:
        # The seed alone decides the task, so that its episodes can be compared.
        draw = random.Random(seed)
        self.wanted = draw.randint(1, 60)
        return View(text=f"{draw.choice(NAMES)} steps in and asks for floor {self.wanted}.")

    def step(self, action: Press, **_: Any) -> View:
        return View(text=f"The doors open on floor {action.floor}.", reward=action.floor == self.wanted, done=True)

    @property
    def state(self) -> State:
        return State()


if __name__ == "__main__":
    app = create_fastapi_app(Lift, Press, View, max_concurrent_envs=64)
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]) if sys.argv[1:] else 8000, log_level="warning")
