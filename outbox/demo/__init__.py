"""`ironbrain demo`: the whole product on a throwaway mailbox and calendar."""
