from mcpserver.bridge.main import main

main()
