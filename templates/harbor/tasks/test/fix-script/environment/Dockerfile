FROM ubuntu:24.04
WORKDIR /app
COPY add.sh .
