#!/bin/bash
if [ "$(paste -sd, /app/names.txt)" = ada,ben,cleo ]; then reward=1; else reward=0; fi
echo $reward >/logs/verifier/reward.txt
