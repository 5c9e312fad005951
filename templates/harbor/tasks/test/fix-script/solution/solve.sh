#!/bin/bash
sed -i 's/ - / + /' add.sh
