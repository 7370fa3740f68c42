export async function get(path) {
  const reply = await fetch(`/api/${path}`);
  return reply.json();
}

export async function post(path, fields) {
  const reply = await fetch(`/api/${path}`, { method: "POST", body: JSON.stringify(fields) });
  return reply.json();
}
