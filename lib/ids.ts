/** YARN's ids. They travel and are compared as text; this file alone knows their parts. */
import { HeddleError, quote } from './errors';

export interface ApplicationIdParts {
  readonly clusterTimestamp: number;
  readonly application: number;
}

export interface AttemptIdParts extends ApplicationIdParts {
  readonly attempt: number;
}

/** YARN's 64-bit container number is `epoch << 40 | sequence`; each part fits a double. */
export interface ContainerIdParts extends AttemptIdParts {
  readonly epoch: number;
  readonly sequence: number;
}

const APPLICATION = /^application_(\d{1,15})_(\d{4,10})$/;
const ATTEMPT = /^appattempt_(\d{1,15})_(\d{4,10})_(\d{6,10})$/;
const CONTAINER = /^container_(?:e(\d{2,8})_)?(\d{1,15})_(\d{4,10})_(\d{2,10})_(\d{6,13})$/;

function pad(value: number, width: number): string {
  return String(value).padStart(width, '0');
}

export function formatApplicationId(id: ApplicationIdParts): string {
  return `application_${id.clusterTimestamp}_${pad(id.application, 4)}`;
}

export function formatAttemptId(id: AttemptIdParts): string {
  return `appattempt_${id.clusterTimestamp}_${pad(id.application, 4)}_${pad(id.attempt, 6)}`;
}

export function formatContainerId(id: ContainerIdParts): string {
  const epoch = id.epoch > 0 ? `e${pad(id.epoch, 2)}_` : '';
  const attempt = `${id.clusterTimestamp}_${pad(id.application, 4)}_${pad(id.attempt, 2)}`;
  return `container_${epoch}${attempt}_${pad(id.sequence, 6)}`;
}

function numbersOf(pattern: RegExp, text: string, kind: string, example: string): number[] {
  const groups: (string | undefined)[] | undefined = pattern.exec(text)?.slice(1);
  if (!groups) {
    throw new HeddleError('INVALID_REQUEST', `${quote(text)} is not ${kind} id like ${example}.`);
  }
  return groups.map((group) => Number(group ?? 0));
}

/** The parsers throw on anything else, so a parsed id is safe to use as a file name. */
export function parseApplicationId(text: string): ApplicationIdParts {
  const example = 'application_1700000000000_0001';
  const [clusterTimestamp = 0, application = 0] = numbersOf(
    APPLICATION,
    text,
    'an application',
    example,
  );
  return { clusterTimestamp, application };
}

export function parseAttemptId(text: string): AttemptIdParts {
  const example = 'appattempt_1700000000000_0001_000001';
  const [clusterTimestamp = 0, application = 0, attempt = 0] = numbersOf(
    ATTEMPT,
    text,
    'an attempt',
    example,
  );
  return { clusterTimestamp, application, attempt };
}

export function parseContainerId(text: string): ContainerIdParts {
  const example = 'container_e01_1700000000000_0001_01_000001';
  const [epoch = 0, clusterTimestamp = 0, application = 0, attempt = 0, sequence = 0] = numbersOf(
    CONTAINER,
    text,
    'a container',
    example,
  );
  return { clusterTimestamp, application, attempt, epoch, sequence };
}

export function applicationOfAttempt(attemptId: string): string {
  return formatApplicationId(parseAttemptId(attemptId));
}

export function applicationOfContainer(containerId: string): string {
  return formatApplicationId(parseContainerId(containerId));
}

export function attemptOfContainer(containerId: string): string {
  return formatAttemptId(parseContainerId(containerId));
}

/** Older first. */
export function compareApplicationIds(a: ApplicationIdParts, b: ApplicationIdParts): number {
  return a.clusterTimestamp - b.clusterTimestamp || a.application - b.application;
}
