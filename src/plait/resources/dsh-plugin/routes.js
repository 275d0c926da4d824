// DSH serves a plugin's routes without its login, so these check for themselves who is asking.
const API = "/skill-injector/api";
const MOST_BODY_BYTES = 64 * 1024;
const LOOPBACK_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;
const LOOPBACK_PEER = /^(::1$|(::ffff:)?127\.)/;

export function routes(plait, latestAgent) {
  const status = async () => [200, (await plait.refresh("status", latestAgent())).snapshot];

  async function save(request) {
    const body = await bodyOf(request);
    if (body === undefined) return refusal(400, `the body is over ${MOST_BODY_BYTES} bytes`);
    const saved = await plait.save(body);
    return saved.status === 200 ? status() : [saved.status, saved.body];
  }

  return [route("GET", API, status), route("PUT", `${API}/config`, save)];
}

function route(method, path, answer) {
  async function respond(request) {
    if (!isLocal(request)) return refusal(403, "only this machine's own DSH page may ask");
    if (request.method !== method) return refusal(405, `use ${method}`);
    return answer(request);
  }

  async function handler(request, response) {
    const [status, body] = await respond(request).catch((error) => refusal(500, error.message));
    response.writeHead(status, {
      allow: method,
      "cache-control": "no-store",
      "content-type": "application/json; charset=utf-8",
      "x-content-type-options": "nosniff",
    });
    response.end(JSON.stringify(body));
  }

  return { kind: "exact", path, handler };
}

function isLocal({ headers: { host = "", origin }, socket }) {
  const isOwnPage = origin === undefined || origin === `http://${host}`;
  return isOwnPage && LOOPBACK_HOST.test(host) && LOOPBACK_PEER.test(socket.remoteAddress);
}

function refusal(status, error) {
  return [status, { ok: false, error }];
}

async function bodyOf(request) {
  const chunks = [];
  let size = 0;
  for await (const chunk of request) {
    if ((size += chunk.length) <= MOST_BODY_BYTES) chunks.push(chunk);
  }
  return size > MOST_BODY_BYTES ? undefined : Buffer.concat(chunks).toString();
}
