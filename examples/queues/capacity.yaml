# yaml-language-server: $schema=../../schema/queues.schema.json
#
# Two departments, each sure of its part. Either may borrow what the other leaves idle, and
# gives it back within half a minute of being asked.
preemption:
  grace: 30s
default-queue: dev.adhoc

queues:
  prod:
    capacity: 60%
    submit: { groups: [release] }
    preemptable: false
  dev:
    capacity: 40%
    maximum: 75%
    max-lifetime: 12h
    queues:
      training: { capacity: 3w, order: fair }
      adhoc: { capacity: 1w, user-limit-percent: 25% }
