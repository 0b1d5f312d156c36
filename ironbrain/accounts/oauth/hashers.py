from django.contrib.auth.hashers import PBKDF2PasswordHasher


class RandomSecretHasher(PBKDF2PasswordHasher):
    """For client secrets, which are too long to guess. Stretching them would let anyone burn CPU by registering."""

    algorithm = "random_secret"
    iterations = 1
