#!/bin/bash
if [ "$(bash /app/add.sh 20 22)" = 42 ] && [ "$(bash /app/add.sh 1 6)" = 7 ]; then reward=1; else reward=0; fi
echo $reward >/logs/verifier/reward.txt
