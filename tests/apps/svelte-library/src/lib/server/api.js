export async function get(path) {
  const reply = await fetch(`${process.env.API_URL}/api/${path}`);
  return reply.json();
}

export async function post(path, fields) {
  const reply = await fetch(`${process.env.API_URL}/api/${path}`, { method: "POST", body: JSON.stringify(fields) });
  return reply.json();
}
