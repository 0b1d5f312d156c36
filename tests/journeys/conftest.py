import os

# Several hosts need PostgreSQL and Redis, so `make test-postgres` runs this file.
collect_ignore = [] if os.environ.get("DATABASE_URL") else ["test_several_hosts.py"]
