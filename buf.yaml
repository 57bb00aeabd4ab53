version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
breaking:
  use:
    - FILE
  # Both ends of this service always come from one release.
  ignore:
    - proto/heddle/v1/executor.proto
