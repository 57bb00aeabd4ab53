# yaml-language-server: $schema=../../schema/queues.schema.json
#
# One queue, whose order and limits are changed by a module.
policy-module: ./urgent-first.mjs

queues:
  default: 100%
