int first();
int second();

int main() { return first() == 0 && second() == 0 ? 0 : 1; }
