/** Finds a machine's NVIDIA GPUs. */
import { execFile } from 'node:child_process';
import { errorCode, messageOf, quote } from '../../../lib/errors';
import { abridge } from '../../../lib/limits';

const QUERY = ['--query-gpu=index,uuid', '--format=csv,noheader'];
const ROW = /^(\d+), *(GPU-[0-9a-f-]{36})$/i;
/** A driver that is not kept loaded takes a few seconds for each GPU. */
const TIMEOUT_MS = 30_000;
const LONGEST_COMPLAINT = 300;

export interface GpuSearch {
  /** For its PATH and its CUDA_VISIBLE_DEVICES. */
  readonly environment: NodeJS.ProcessEnv;
  readonly warn: (message: string) => void;
  readonly timeoutMs?: number;
}

function query({ environment, timeoutMs = TIMEOUT_MS }: GpuSearch): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile('nvidia-smi', QUERY, { env: environment }, (error, stdout, stderr) => {
      clearTimeout(timer);
      if (!error || errorCode(error) === 'ENOENT') resolve(stdout);
      // It prints most of its complaints to stdout.
      else reject(new Error(`${stdout} ${stderr}`.trim() || error.message.trim()));
    });
    // Not execFile's own timeout, which waits for the end: a hung driver outlasts SIGKILL.
    const timer = setTimeout(() => {
      reject(new Error('it gave no answer in time'));
      child.kill('SIGKILL');
      for (const stream of [child.stdin, child.stdout, child.stderr]) stream?.destroy();
      child.unref();
    }, timeoutMs);
  });
}

/** As CUDA reads the variable: indexes or beginnings of UUIDs, up to the first that names none. */
function visibleOf(uuids: ReadonlyMap<string, string>, visible: string): string[] {
  const found = new Set<string>();
  for (const entry of visible.split(',').map((each) => each.trim())) {
    const isStart = (uuid: string): boolean => entry.startsWith('GPU-') && uuid.startsWith(entry);
    const uuid = uuids.get(entry) ?? [...uuids.values()].find(isStart);
    if (uuid === undefined) break;
    found.add(uuid);
  }
  return [...found];
}

/**
 * The UUIDs of those that this process may use, since CUDA and `nvidia-smi` need not number GPUs
 * alike. Undefined if the machine is not known to have any.
 */
export async function findGpus(search: GpuSearch): Promise<string[] | undefined> {
  const { environment, warn } = search;
  let output: string;
  try {
    output = await query(search);
  } catch (error) {
    const cause = abridge(messageOf(error), LONGEST_COMPLAINT).replace(/\.$/, '');
    warn(`Found no GPUs, because nvidia-smi failed: ${cause}. The setting devices can name them.`);
    return undefined;
  }
  const uuids = new Map<string, string>();
  for (const line of output.split('\n').map((each) => each.trim())) {
    const [, index, uuid] = ROW.exec(line) ?? [];
    if (index !== undefined && uuid !== undefined) uuids.set(index, uuid);
    else if (line !== '') warn(`nvidia-smi printed ${quote(line)}, which names no usable GPU.`);
  }
  if (uuids.size === 0) return undefined;
  const visible = environment.CUDA_VISIBLE_DEVICES;
  return visible === undefined ? [...uuids.values()] : visibleOf(uuids, visible);
}
