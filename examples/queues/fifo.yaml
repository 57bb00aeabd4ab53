# yaml-language-server: $schema=../../schema/queues.schema.json
#
# One queue, first come first served, and nothing runs for more than a day.
scheduler: fifo

queues:
  default: { max-lifetime: 1d }
