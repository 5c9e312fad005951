#!/bin/bash
sort -u -o names.txt names.txt
