# yaml-language-server: $schema=../../schema/job.schema.json
#
# Runs am.py, an ApplicationMaster in Python. gRPC is sent with it, so the nodes need only the
# same python3, on the same kind of machine, as prepare.sh ran on.
#
#   examples/python-am/prepare.sh
#   npx heddle submit --local examples/python-am/job.yaml
name: python-am
master:
  command: [python3, am.py, '4', sh, -c, 'echo "Hello from task $INDEX"']
  files: [am.py, ../../.cache/python-am/lib]
  env: { PYTHONPATH: lib }
  memory: 256m
