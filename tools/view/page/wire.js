// Requests to the server. Replies are laid out by `encode` in picture.py.

export class Refusal extends Error {}

export async function request(path, body) {
  const reply = await fetch(path, body && { method: "POST", body: JSON.stringify(body) });
  if (!reply.ok) throw new Refusal(await reply.text());
  return reply;
}

/** Each array in the answer is a Float32Array with a `shape`. */
export async function ask(path, body) {
  const bytes = await (await request(path, body)).arrayBuffer();
  const length = new DataView(bytes).getUint32(0, true);
  return JSON.parse(new TextDecoder().decode(new Uint8Array(bytes, 4, length)), (_, value) => {
    if (!value?.$) return value;
    const [offset, ...shape] = value.$;
    const size = shape.reduce((a, b) => a * b, 1);
    return Object.assign(new Float32Array(bytes, 4 + length + offset, size), { shape });
  });
}
