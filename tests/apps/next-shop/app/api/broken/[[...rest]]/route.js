export const GET = () => Response.json({}, { status: 500 });
export const POST = GET;
