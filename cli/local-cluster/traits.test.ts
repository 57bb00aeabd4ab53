import { countsValue, labelValue } from '../options';
import { forNodes, traitsOf } from './traits';

const labels = (...texts: string[]) => texts.flatMap((text) => forNodes(labelValue)(text, []));
const counts = (...texts: string[]) => texts.flatMap((text) => forNodes(countsValue)(text, []));

test('deals labels and resources out to the nodes named', () => {
  expect(traitsOf(3, labels('2-3:big', '3:gpu'), counts('licence=4', '3:gpu=2,licence=1'))).toEqual(
    [
      { label: undefined, resources: { licence: 4 } },
      { label: 'big', resources: { licence: 4 } },
      { label: 'gpu', resources: { licence: 1, gpu: 2 } },
    ],
  );
});

test('refuses a node that is not there', () => {
  expect(() => traitsOf(2, labels('3:gpu'))).toThrow('There is no node 3');
  for (const text of ['0:gpu', '3-2:gpu']) expect(() => labels(text)).toThrow('Nodes count from 1');
});
