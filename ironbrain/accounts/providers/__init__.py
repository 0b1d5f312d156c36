"""What we know about mail and calendar providers, and signing in at those that use OAuth."""
