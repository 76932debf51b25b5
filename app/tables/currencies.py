"""The codes and abbreviations of common currencies."""

CURRENCY_WORDS = (
    "AED|ARS|AUD|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|GHS|HKD|HUF|IDR|ILS|INR|JPY|KES|"
    "KRW|MXN|MYR|NGN|NOK|NZD|PEN|PHP|PKR|PLN|RON|RUB|SAR|SEK|SGD|THB|TRY|TZS|UAH|UGX|USD|VND|ZAR|"
    "Fr|Ft|KSh|Kč|RM|Rp|Rs|TL|kr|lei|zł|грн|лв|руб|円|元|원"  # noqa: RUF001
)
"""As the alternatives of a regular expression."""
