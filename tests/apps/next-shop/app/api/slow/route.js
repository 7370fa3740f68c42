export async function GET() {
  await new Promise((resolve) => setTimeout(resolve, 2500));
  return Response.json({});
}
