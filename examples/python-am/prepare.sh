#!/bin/sh
# Gathers what am.py imports, gRPC and the code generated from the .proto files, in
# .cache/python-am/lib. It needs python3 with venv, and PyPI.
set -eu
cd "$(dirname "$0")/../.."
cache=.cache/python-am

python3 -m venv "$cache/venv"
python="$cache/venv/bin/python"
export PIP_DISABLE_PIP_VERSION_CHECK=1
"$python" -m pip install --quiet 'grpcio~=1.86' 'grpcio-tools~=1.86'

# Generated code wants libraries no older than its generator's.
"$python" -m pip freeze >"$cache/versions.txt"
rm -rf "$cache/lib"
"$python" -m pip install --quiet --target "$cache/lib" -c "$cache/versions.txt" grpcio protobuf
"$python" -m grpc_tools.protoc -I proto --python_out "$cache/lib" --grpc_python_out "$cache/lib" \
  proto/heddle/v1/*.proto
