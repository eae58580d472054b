mod cases;
mod forge;
mod lane;
mod ordering;
mod properties;
mod rule;
mod supervision;
