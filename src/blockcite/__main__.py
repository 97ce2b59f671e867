from blockcite.cli.main import main

raise SystemExit(main())
