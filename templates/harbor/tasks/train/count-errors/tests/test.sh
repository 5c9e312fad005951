#!/bin/bash
if [ "$(cat /app/count.txt)" = 2 ]; then reward=1; else reward=0; fi
echo $reward >/logs/verifier/reward.txt
