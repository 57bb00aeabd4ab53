version: v2
clean: true
plugins:
  - local: protoc-gen-ts_proto
    out: lib/rpc/generated
    strategy: all
    opt:
      - outputServices=generic-definitions
      - oneof=unions
      - enumsAsLiterals=true
      - removeEnumPrefix=true
      - outputJsonMethods=false
      - useExactTypes=false
      - exportCommonSymbols=false
      - useReadonlyTypes=true
      - esModuleInterop=true
