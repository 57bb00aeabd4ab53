// A scheduling policy: urgent applications go first, and nobody takes all of the GPUs.

const GPUS_PER_USER = 4;

/** @type {import('heddle').CustomPolicy} */
export default {
  // Lower goes first. Applications of one rank keep the queue's own order.
  rankApplication({ name, tags }) {
    return name.startsWith('urgent') || tags.includes('urgent') ? 0 : 1;
  },

  // What this returns is what `heddle why` prints.
  limit({ user, usedByUser, resource }) {
    const [held, wanted] = [usedByUser.gpu ?? 0, resource.gpu ?? 0];
    if (wanted === 0 || held + wanted <= GPUS_PER_USER) return undefined;
    return {
      message: `${user} holds ${held} GPUs and wants ${wanted} more; the limit is ${GPUS_PER_USER}.`,
      remedy: 'Ask for fewer GPUs, or wait for your other jobs to end.',
    };
  },
};
