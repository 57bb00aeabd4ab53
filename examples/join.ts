// Joins orders to their customers, and prints the sales in each country, largest first.
// The two files are sent with the job, so it needs no shared storage.
//
//   npx heddle submit --local examples/join.ts \
//     --file examples/data/customers.csv --file examples/data/orders.csv
import { type Dataset, define, textFile } from 'heddle/dataset';

/** Two columns of a file whose first line is a heading that starts with `id,`. */
function pairsOf(path: string, key: number, value: number): Dataset<[string, string]> {
  return textFile(path)
    .filter((line) => !line.startsWith('id,'))
    .map((line) => line.split(','))
    .map((fields) => [fields[key] ?? '', fields[value] ?? '']);
}

export const sales = define(() => {
  const countries = pairsOf('customers.csv', 0, 2);
  const orders = pairsOf('orders.csv', 1, 2);
  return orders
    .join(countries)
    .map(([, [cents, country]]) => [country, Number(cents)])
    .reduceByKey((a, b) => a + b)
    .sortBy(([, cents]) => cents, { descending: true });
});

export default async function main(): Promise<void> {
  for (const [country, cents] of await sales().collect()) {
    console.log(`${country}\t${(cents / 100).toFixed(2)}`);
  }
}
