from tests.outbox.integrations.mail.actions.desk import desk, make_desk

__all__ = ["desk", "make_desk"]
