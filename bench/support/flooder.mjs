// Keeps calls under way on many connections, never backs off, and reconnects when it is cut off.
import { connect } from 'node:http2';

const EMPTY_MESSAGE = Buffer.alloc(5);

process.once('message', ({ address, token, connections, streams, seconds }) => {
  const counts = { served: 0, refused: 0 };
  const headers = {
    ':method': 'POST',
    ':path': '/heddle.v1.ClientRMService/GetApplications',
    'content-type': 'application/grpc',
    te: 'trailers',
    authorization: `Bearer ${token}`,
  };
  const call = (session) => {
    if (session.closed || session.destroyed) return;
    let outcome = 'refused';
    session
      .request(headers)
      .on('data', () => (outcome = 'served'))
      .on('error', () => undefined)
      .on('close', () => {
        counts[outcome]++;
        setImmediate(call, session);
      })
      .end(EMPTY_MESSAGE);
  };
  const open = () => {
    const session = connect(`http://${address}`, { maxSessionMemory: 100 });
    session.on('error', () => undefined).once('close', open);
    session.once('remoteSettings', () => {
      for (let count = 0; count < streams; count++) call(session);
    });
  };
  for (let count = 0; count < connections; count++) open();
  setTimeout(() => process.send(counts, () => process.exit()), seconds * 1000);
});
