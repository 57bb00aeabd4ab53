# yaml-language-server: $schema=../../schema/queues.schema.json
#
# Each user gets a queue of their own, and they share evenly. The pipelines count for twice as
# much as all users together.
scheduler: fair
preemption: true
user-max-running-applications: { '*': 20 }

placement:
  - '%specified'
  - { queue: users.%user, create: true }

queues:
  pipelines:
    weight: 2
    capacity: { memory: 8g, vcores: 4 }
  users:
    template: { maximum: 50% }
