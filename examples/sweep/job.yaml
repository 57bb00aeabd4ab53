# yaml-language-server: $schema=../../schema/job.schema.json
#
# A parameter sweep: throws a ball at each angle, then names the one that carried it furthest.
#
#   npx heddle submit --local examples/sweep/job.yaml --output-dir /tmp/sweep
name: sweep
defaults:
  memory: 128m

groups:
  throw:
    array: 5-85:5
    files: throw.mjs
    command: '"$HEDDLE_NODE" throw.mjs {} > angle-{}.txt'
    outputs: angle-*.txt

  best:
    needs: throw
    command: LC_ALL=C sort -rn throw/angle-*.txt | head -n 1
