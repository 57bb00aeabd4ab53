import { absolute, cluster, mb, queues, want } from './testing/queues';

const upTo = (memoryMb: number) => queues('fair', { a: { maximum: absolute(memoryMb) } });

describe('a row that was possible is checked again', () => {
  function asking() {
    const rm = cluster(upTo(4000), [1000, 4000]);
    const master = rm.master({ kind: 'UNMANAGED', queue: 'a' });
    master.allocate({ ask: [want(5, 3000)] });
    master.allocate({ ask: [want(6, 3000)] });
    return { rm, master };
  }

  test('when its size or its label changes', () => {
    const { master } = asking();
    expect(() => master.allocate({ ask: [want(6, 5000)] })).toThrow('can hold a container');
    const capability = { ...mb(3000), gpu: 1 };
    expect(() => master.allocate({ ask: [want(6, 3000, { capability })] })).toThrow('can hold');
    expect(() => master.allocate({ ask: [want(6, 3000, { label: 'x' })] })).toThrow('label x');
  });

  test('when it becomes a gang', () => {
    const ask = [want(6, 3000, { gang: { onePerNode: false } })];
    expect(() => asking().master.allocate({ ask })).toThrow('can never fit');
  });

  test('when its queue has shrunk', () => {
    const { rm, master } = asking();
    rm.core.refreshQueues(upTo(2000));
    rm.settle();
    expect(() => master.allocate({ ask: [want(7, 3000)] })).toThrow('can never fit');
  });

  test('when the nodes have shrunk', () => {
    const { rm, master } = asking();
    const node = rm.nodeOf('n1:1');
    node.request = { capacity: mb(2000, 1000) };
    node.register();
    rm.settle();
    expect(() => master.allocate({ ask: [want(7, 3000)] })).toThrow('can hold a container');
  });
});
