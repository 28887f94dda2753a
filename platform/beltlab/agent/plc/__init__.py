"""Reading a belt's signals from PLCs. Nothing here can write to one."""
