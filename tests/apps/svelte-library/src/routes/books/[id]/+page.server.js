import { get, post } from "$lib/server/api.js";

export async function load({ params }) {
  return { book: await get(`books/${params.id}`) };
}

export const actions = {
  async default({ request }) {
    const fields = await request.formData();
    const reply = await post("reservations", { email: fields.get("email").trim() });
    return { days: reply.reservation.days };
  },
};
