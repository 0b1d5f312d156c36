"""From the bytes of a message to text. Nothing here touches the database or the network."""
