choices: [weather, alarm, timer, calculator, definition, spelling, translate, directions]
