/**
 * A named pipe that carries one stream of one task after another. A plain file would not do: a
 * script's `> /dev/stderr` opens the stream anew, which empties a file.
 */
import { execFile } from 'node:child_process';
import { accessSync, closeSync, constants, openSync, readSync, rmSync } from 'node:fs';
import { Socket } from 'node:net';
import { promisify } from 'node:util';
import { sleep } from '../../../lib/async';
import { errorCode } from '../../../lib/errors';
import { type CapturedOutput, OutputCapture } from './output-capture';

/** How long a task's background processes, such as a `tee`, may go on writing after it has ended. */
const LINGER_MS = 500;
const LINGER_POLL_MS = 5;
const READ_BYTES = 64 * 1024;

export class OutputPipe {
  private readonly buffer = Buffer.allocUnsafe(READ_BYTES);
  private capture: OutputCapture;
  private ends:
    { readonly reader: number; writer?: number | undefined; readonly socket: Socket } | undefined;

  constructor(readonly path: string) {
    this.capture = new OutputCapture(`${path}.spill`);
  }

  get isOpen(): boolean {
    return this.ends !== undefined;
  }

  /** Call before a task, unless it is open. */
  async open(): Promise<void> {
    if (this.ends) return;
    const searchPath = `/usr/bin:/bin:${process.env.PATH ?? ''}`;
    await promisify(execFile)('mkfifo', ['-m', '600', this.path], { env: { PATH: searchPath } });
    const reader = openSync(this.path, constants.O_RDONLY | constants.O_NONBLOCK);
    // With `onread` the socket holds nothing back, so its reads and `drain`'s stay in order.
    const onread = {
      buffer: this.buffer,
      callback: (size: number): boolean => {
        this.capture.add(this.buffer.subarray(0, size));
        return true;
      },
    };
    const options = { fd: reader, readable: true, writable: false, onread };
    this.ends = { reader, socket: new Socket(options).pause() };
  }

  /**
   * Takes output as it comes, until `finishReading`. Without this a task can write only as much as the
   * pipe holds, but a short one costs the executor no wake-up.
   */
  listen(): void {
    const { ends } = this;
    if (!ends || ends.writer !== undefined) return;
    // Without a writer, the socket would close on seeing the stream end.
    ends.writer = openSync(this.path, constants.O_WRONLY | constants.O_NONBLOCK);
    ends.socket.resume();
  }

  /** Reads what is there, and says whether that was all. If not, it listens for more. */
  finishReading(giveUpAtMs: number): boolean {
    if (this.drain(giveUpAtMs)) return true;
    const givesUp = performance.now() >= giveUpAtMs;
    // What is still writing must not write into the next task's output.
    if (givesUp) this.close();
    else this.listen();
    return givesUp;
  }

  /** After `finishReading`. */
  take(): CapturedOutput {
    // If the task has removed the pipe, the next one's output would go to a file and be lost.
    if (this.ends) accessSync(this.path);
    const captured = this.capture.finish();
    this.capture = new OutputCapture(`${this.path}.spill`);
    return captured;
  }

  private close(): void {
    if (!this.ends) return;
    this.ends.socket.destroy();
    this.ends = undefined;
    rmSync(this.path, { force: true });
  }

  /** Stops listening, reads what is there, and says whether every writer has gone. */
  private drain(giveUpAtMs: number): boolean {
    const { ends } = this;
    if (!ends) return true;
    if (ends.writer !== undefined) {
      ends.socket.pause();
      closeSync(ends.writer);
      ends.writer = undefined;
    }
    try {
      for (;;) {
        const size = readSync(ends.reader, this.buffer);
        if (size === 0) return true;
        this.capture.add(this.buffer.subarray(0, size));
        if (size === READ_BYTES && performance.now() >= giveUpAtMs) return false;
      }
    } catch (error) {
      if (errorCode(error) === 'EAGAIN') return false;
      throw error;
    }
  }
}

/** Call once the task has ended. A spilled file is good until the next task starts. */
export async function collectBoth(
  stdout: OutputPipe,
  stderr: OutputPipe,
): Promise<[CapturedOutput, CapturedOutput]> {
  const giveUpAtMs = performance.now() + LINGER_MS;
  for (;;) {
    const isOutRead = stdout.finishReading(giveUpAtMs);
    if (stderr.finishReading(giveUpAtMs) && isOutRead) return [stdout.take(), stderr.take()];
    await sleep(LINGER_POLL_MS);
  }
}
