import type { AuxiliaryContext, AuxiliaryService } from '../../../../../lib/auxiliary-service';
import { encode, pathOf } from '../../../../../lib/rpc/definition';
import { ShuffleServiceDefinition } from '../../../../../lib/rpc/generated/heddle/v1/shuffle';
import { decodeRequest } from '../../../../../lib/rpc/service';
import { type FileRange, ShuffleFiles } from '../shuffle-files';

/** It keeps no state: the NodeManager holds the secrets, and the folders hold the files. */
export function shuffleService({ nodeId }: AuxiliaryContext): AuxiliaryService {
  const files = new ShuffleFiles(nodeId);
  const method = ShuffleServiceDefinition.methods.readShuffleFile;
  return {
    metadata: Buffer.from(nodeId),
    methods: {
      async *[pathOf(ShuffleServiceDefinition, method)](request, { application }) {
        const range = decodeRequest(method, request) as FileRange;
        for await (const data of files.read(application, range)) {
          yield encode(method.responseType, { data });
        }
      },
    },
  };
}
