# Training alone, by the TRL trainer, under a harness that only constrains the answer.
# Give it eight intents of CLINC150 with --set tasks.file=PATH, and put a Python with TRL on PATH.
tasks: { file: requests.csv, verifier: exact }
harness: ./harness
mode: model-only
cycles: 3
collect: { tasks: 48, samples: 4 }
train: { window: 1, command: { run: [python, ../../integrations/trl_trainer.py] } }
