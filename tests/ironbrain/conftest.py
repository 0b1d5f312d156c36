import os

collect_ignore = [] if os.environ.get("DATABASE_URL") else ["test_postgres.py"]
