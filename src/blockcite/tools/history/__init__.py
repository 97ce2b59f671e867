"""What moved, and when."""

from blockcite.runtime.toolset import Toolset

HISTORY = Toolset(
    "history",
    r"\b(sen[dt]|receiv|transfer|pa(id|yments)|mov|spen[dt]|histor|activ|ago\b|since"
    r"|last\b|yesterday|when\b|date\b|days?\b|week|month|year)|\d{4}-\d\d"
    r"|转|收到|发送|发出|历史|[上本]个?[月周]|昨天|天前|最近|日期|\d[年月日]",
    rank=5,
)
PERIOD = r"\bago\b|yesterday|\b(hour|day|week|month|year)s?\b|\d-\d\d-\d|小时|[年月日天周]"
"""The words in a question that name a time."""
