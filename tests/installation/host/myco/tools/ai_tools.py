import sys
from multiprocessing import current_process
from pathlib import Path

from tools import ToolContext, tool

from .models import Loan


@tool(effect="write", approval="staff")
def lend(context: ToolContext, item: str) -> dict:
    """Lend an item from the workshop to the user."""
    Loan.objects.create(borrower=context.user, item=item)
    return {"loans": Loan.objects.count(), "process": f"{Path(sys.argv[0]).name} {current_process().name}"}
