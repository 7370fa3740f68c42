"""Amounts of money as text. The dashboard rounds them the same way."""

from decimal import ROUND_HALF_UP, Context, Decimal, localcontext

CENT = Decimal("0.01")


def dollars(amount: float) -> str:
    """To the cent, or under a cent to two digits: ``$1,200.50``, ``$0.0042``."""
    exact = Decimal(str(amount))  # the float nearest to 1.005 is under it, and would round down
    if 0 < exact < CENT:
        return f"${exact.normalize(Context(prec=2, rounding=ROUND_HALF_UP)):f}"
    with localcontext(Context(rounding=ROUND_HALF_UP)):
        return f"${exact:,.2f}"
