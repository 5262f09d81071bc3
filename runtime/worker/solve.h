// Makes the watched comparison equal, whatever encoding and arithmetic lie before it.
//
// Flipping each bit of the parent shows which bits feed the operands, and with what weight. Those
// are then set one at a time, in the order of their weights. A comparison that one run meets many
// times is solved for one visit after another.
#pragma once

void fw_solve(void);
