"""One patch on its way through a branch's merge queue."""
