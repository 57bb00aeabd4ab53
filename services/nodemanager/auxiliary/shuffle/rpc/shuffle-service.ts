import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import type {
  AuxiliaryApplication,
  AuxiliaryContext,
  AuxiliaryMethod,
  AuxiliaryService,
} from '../../../../../lib/auxiliary-service';
import { type MethodDefinition, pathOf, type RequestOf } from '../../../../../lib/rpc/definition';
import { ShuffleServiceDefinition } from '../../../../../lib/rpc/generated/heddle/v1/shuffle';
import { decodeRequest } from '../../../../../lib/rpc/service';
import { ShuffleFiles } from '../shuffle-files';

const NO_FIELDS = new Uint8Array();

/** Responses whose one field is `data`. The generated encoder would fill three times the memory. */
async function* responsesOf(chunks: AsyncIterable<Buffer>): AsyncGenerator<Uint8Array> {
  for await (const data of chunks) {
    const header = new BinaryWriter().tag(1, WireType.LengthDelimited).uint32(data.length);
    yield Buffer.concat([header.finish(), data]);
  }
}

function serving<Method extends MethodDefinition>(
  method: Method,
  answer: (
    application: AuxiliaryApplication,
    request: RequestOf<Method>,
  ) => AsyncIterable<Uint8Array>,
): Record<string, AuxiliaryMethod> {
  return {
    [pathOf(ShuffleServiceDefinition, method)]: (request, { application }) =>
      answer(application, decodeRequest(method, request) as RequestOf<Method>),
  };
}

/** It keeps no state: the NodeManager holds the secrets, and the folders hold the files. */
export function shuffleService({ nodeId }: AuxiliaryContext): AuxiliaryService {
  const files = new ShuffleFiles(nodeId);
  const { methods } = ShuffleServiceDefinition;
  return {
    metadata: Buffer.from(nodeId),
    methods: {
      ...serving(methods.readShuffleFile, (application, range) =>
        responsesOf(files.read(application, [range])),
      ),
      ...serving(methods.readShuffleBlocks, (application, { blocks }) =>
        responsesOf(files.read(application, blocks)),
      ),
      ...serving(methods.removeShuffleFiles, async function* (application, { names }) {
        await files.remove(application, names);
        yield NO_FIELDS;
      }),
    },
  };
}
