"""A trio program with a kernel inside: its own events, its own actor, and a query."""

import trio

import vagus


class OrderPlaced(vagus.Event):
    topic = "shop.order_placed"

    cents: int


class GetRevenue(vagus.Query[int]):
    topic = "shop.revenue"


class Till(vagus.Actor):
    cents = 0

    @vagus.on(OrderPlaced)
    def count(self, order: OrderPlaced) -> None:
        self.cents += order.cents

    @vagus.answers(GetRevenue)
    def report(self, query: GetRevenue) -> int:
        return self.cents


async def main() -> None:
    async with vagus.open_kernel(plugins=[Till]) as kernel:
        with kernel.subscribe(OrderPlaced) as orders:
            kernel.publish(OrderPlaced(450))
            kernel.publish(OrderPlaced(1200))
            async for order in orders:
                print("order of", order.cents)
                if not orders.pending:
                    break
        print("revenue", await kernel.ask(GetRevenue()))


trio.run(main)
